"""What a pane's chooser offers: its image, its slab and the colored overlay."""

from functools import partial

from PySide6.QtWidgets import QMenu

from gliomap.app.rendering.slabs import Projection
from gliomap.app.state.display.panes import Pane
from gliomap.app.state.models.viewer_state import ViewerState
from gliomap.app.viewer.widgets.series_menu import add_choice, add_images

_SLABS_MM = (5, 10, 15, 20, 30, 40, 60)


def fill_pane_menu(state: ViewerState, pane: Pane, menu: QMenu) -> None:
    """Fill the menu of one pane."""
    series, exam, slot = state.series, pane.exam(state), pane.slot(state)
    choices = series.choices
    own = choices.pane_images.get(slot)
    usual = f"As usual ({pane.usual_image(state)})"
    add_choice(menu, usual, own is None, partial(series.set_pane_image, slot, None))
    menu.addSeparator()
    add_images(menu, state, exam, own, partial(series.set_pane_image, slot))
    menu.addSeparator()
    colors = menu.addMenu("In color")
    add_choice(colors, "None", choices.colored is None, lambda: series.choose(colored=None))
    colors.addSeparator()
    add_images(colors, state, exam, choices.colored, lambda name: series.choose(colored=name))
    slab = menu.addMenu("Slab")
    for projection in (None, *Projection):
        is_chosen = choices.projections.get(slot) is projection
        choose = partial(series.set_projection, slot, projection)
        add_choice(slab, projection or "One slice", is_chosen, choose)
    slab.addSeparator()
    for mm in _SLABS_MM:
        add_choice(slab, f"{mm} mm", choices.slab_mm == mm, partial(series.set_slab, mm))
