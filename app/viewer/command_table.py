"""The one table of commands and their default keys. The menus and the help are made from it."""

from enum import Enum

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow

from gliomap.app.state.case.channels import SUBTRACTION
from gliomap.app.state.models.modes import Layout, Overlay, Tool
from gliomap.app.state.models.tools_model import Reshaping
from gliomap.app.viewer.widgets.icons import icon
from gliomap.core.tissues import Tissue


class Command(Enum):
    """A command: its menu, its text, its keys separated by spaces, and its icon."""

    OPEN_FOLDER = "File", "Open folder…", "Ctrl+O", "folder"
    OPEN_FILE = "File", "Open file or workspace…", "Ctrl+Shift+O", "file"
    OPEN_SYNTHETIC = "File", "Open the sample", "", "logo"
    ASSIGN_ROLES = "File", "Assign sequences…"
    KEEP_ROLES = "File", "Use the roles as given"
    NUMBER_REFERENCE = "File", "State the reference's numbering…"
    IMPORT_LABELS = "File", "Import a segmentation…", "Ctrl+I", "import"
    IMPORT_NUMBERED = "File", "Import with a stated numbering…"
    SAVE = "File", "Save workspace", "Ctrl+S", "save"
    SAVE_AS = "File", "Save workspace as…", "Ctrl+Shift+S"
    EXPORT_LABELS = "File", "Export labels…", "Ctrl+E", "export"
    EXPORT_CONFIDENCE = "File", "Export confidence…", "Ctrl+Shift+E"
    EXPORT_MEASUREMENTS = "File", "Export measurements…"
    KEY_IMAGE = "File", "Add the view to the report", "Shift+K"
    REPORT = "File", "PDF report…", "Ctrl+P", "report"
    EXPORT_FOLLOW_UP = "File", "Export the follow-up…"
    SCREENSHOT = "File", "Save screenshot…", "Ctrl+Shift+P", "camera"
    COPY_SCREENSHOT = "File", "Copy screenshot", "Ctrl+Shift+C"
    CLOSE_CASE = "File", "Close case", "Ctrl+W"
    QUIT = "File", "Quit", "Ctrl+Q"

    ACCEPT = "List", "Accept and go on", "Y", "accepted"
    REJECT = "List", "Reject and go on", "Shift+Y", "close"
    TAKE_BACK = "List", "Take back the last decision", "Backspace", "undo"
    MARK_UNREAD = "List", "Mark this case as unread"
    NOTE = "List", "Write a note", "F2"
    NEXT_CASE = "List", "Next case", "N", "next"
    PREVIOUS_CASE = "List", "Previous case", "P", "previous"
    DECISIONS_FOLDER = "List", "Folder for the decisions…"
    BATCH_OUTLINES = "List", "Take outlines from a batch…"
    WRITE_KEY = "List", "Write the key to the case numbers…"

    UNDO = "Edit", "Undo", "Ctrl+Z", "undo"
    REDO = "Edit", "Redo", "Ctrl+Y Ctrl+Shift+Z", "redo"
    FINISH = "Edit", "Close the polygon", "Return Enter"
    INTERPOLATE = "Edit", "Interpolate between slices", "Shift+I"
    GROW = "Edit", "Grow", "Ctrl+G"
    SHRINK = "Edit", "Shrink", "Ctrl+Shift+G"
    SMOOTH_LABELS = "Edit", "Smooth", "Shift+S"
    REMOVE_ISLANDS = "Edit", "Remove small islands", "Shift+X"
    LARGER_BRUSH = "Edit", "Larger brush", "."
    SMALLER_BRUSH = "Edit", "Smaller brush", ","
    IN_3D = "Edit", "Brush and fill in 3-D", "Shift+D"
    THRESHOLD = "Edit", "Paint within a threshold", "H"
    THRESHOLD_HERE = "Edit", "Take the threshold at the crosshair", "Shift+H"
    EDEMA = "Edit", "Draw edema", "Ctrl+1"
    ENHANCING = "Edit", "Draw enhancing tumor", "Ctrl+2"
    NECROSIS = "Edit", "Draw necrosis", "Ctrl+3"
    NON_ENHANCING = "Edit", "Draw non-enhancing tumor", "Ctrl+4"
    CAVITY = "Edit", "Draw resection cavity", "Ctrl+5"
    BACKGROUND = "Edit", "Draw “not tumor”", "Ctrl+0"

    CROSSHAIR_TOOL = "Tools", "Crosshair", "V", "crosshair"
    CONTRAST_TOOL = "Tools", "Window and level", "W", "contrast"
    RULER_TOOL = "Tools", "Ruler", "L", "ruler"
    DIAMETERS_TOOL = "Tools", "Draw diameters", "Ctrl+L", "diameters"
    ARROW_TOOL = "Tools", "Arrow with text", "Shift+A", "arrow"
    STROKE_TOOL = "Tools", "Assisted stroke", "Shift+B", "stroke"
    PIECE_TOOL = "Tools", "Add or remove a piece", "Shift+F", "piece"
    SEED_TOOL = "Tools", "Start a missed tumor", "Shift+T", "seed"
    BRUSH_TOOL = "Tools", "Brush", "B", "brush"
    ERASER_TOOL = "Tools", "Eraser", "E", "eraser"
    POLYGON_TOOL = "Tools", "Polygon", "G", "polygon"
    FILL_TOOL = "Tools", "Fill", "F", "fill"
    PICK_TOOL = "Tools", "Pick a tissue", "K", "pick"
    DELETE_LESION_TOOL = "Tools", "Delete a lesion", "Shift+E", "delete lesion"

    SEGMENT = "Segment", "Segment", "F5 Ctrl+Return", "play"
    CANCEL = "Segment", "Cancel", "Esc"
    DEFAULT_SETTINGS = "Segment", "Restore the method's defaults"
    SHOW_METHOD = "Segment", "See the method", "F6", "plots"
    AUTOMATIC = "Segment", "Segment each case as it opens"
    BATCH = "Segment", "Run on the worklist…"

    ADD_EXAM = "Dates", "Add an exam's folder…"
    ADD_EXAM_FILES = "Dates", "Add exams by file or workspace…"
    ADD_LISTED = "Dates", "Add the patient's exams from the worklist"
    LOCATE_EXAMS = "Dates", "Locate missing exams…"
    NEXT_DATE = "Dates", "Next date", "Right"
    PREVIOUS_DATE = "Dates", "Previous date", "Left"
    SUBTRACT_DATES = "Dates", "Subtract the other date", "6"
    CARRY = "Dates", "Carry to the next exam", "Shift+N"
    SET_DATE = "Dates", "Set the exam's date…"
    MOVE_EARLIER = "Dates", "Move the exam earlier"
    MOVE_LATER = "Dates", "Move the exam later"
    REMOVE_EXAM = "Dates", "Remove the exam"

    T1 = "Image", "T1", "1"
    T1C = "Image", "T1c", "2"
    T2 = "Image", "T2", "3"
    FLAIR = "Image", "FLAIR", "4"
    SUBTRACTION_IMAGE = "Image", SUBTRACTION, "5"
    NEXT_SEQUENCE = "Image", "Next sequence", "]"
    PREVIOUS_SEQUENCE = "Image", "Previous sequence", "["
    CONTRAST = "Image", "Contrast…", "Ctrl+J", "histogram"
    AUTO_WINDOW = "Image", "Automatic contrast", "J"
    SMOOTH = "Image", "Smooth pixels", "I"
    NEUROLOGICAL = "Image", "Neurological convention"

    SERIES_PANEL = "Series", "Series and their values", "F7", "series"
    CHOOSE_IMAGE = "Series", "Choose the view's image…", "7"
    ADD_SERIES = "Series", "Add a file…"
    ADD_DICOM_SERIES = "Series", "Add a DICOM folder…"
    MIP = "Series", "Slab MIP in the view", "Shift+M"
    MINIP = "Series", "Slab MinIP in the view", "Ctrl+Shift+M"
    THICKER_SLAB = "Series", "Thicker slab", "}"
    THINNER_SLAB = "Series", "Thinner slab", "{"
    CIRCLE_REGION_TOOL = "Series", "Measure in a circle", "Shift+O"
    POLYGON_REGION_TOOL = "Series", "Measure in a polygon", "Shift+P"

    OVERLAY = "Overlay", "Show the overlay", "S", "eye"
    OUTLINED = "Overlay", "Outlines instead of fill", "O", "outline"
    LESS_OPAQUE = "Overlay", "Less opaque", "A"
    MORE_OPAQUE = "Overlay", "More opaque", "D"
    TISSUES_OVERLAY = "Overlay", "Tissues"
    CONFIDENCE_OVERLAY = "Overlay", "Confidence", "C"
    DIFFERENCE_OVERLAY = "Overlay", "Differences", "Shift+R"
    GROWTH_OVERLAY = "Overlay", "Growth", "Shift+G"
    CLUSTERS_OVERLAY = "Overlay", "Clusters", "Shift+C"
    BRAIN_OVERLAY = "Overlay", "Brain mask"
    ALIGNMENT_OVERLAY = "Overlay", "Alignment"
    REFERENCE = "Overlay", "Reference outline", "R"
    DIAMETERS = "Overlay", "RANO diameters", "Shift+L"
    CROSSHAIR = "Overlay", "Show the crosshair", "X"

    PLANES_LAYOUT = "View", "Three planes and 3-D", "Alt+1", "planes"
    SEQUENCES_LAYOUT = "View", "Four sequences", "Alt+2", "sequences"
    LIGHTBOX_LAYOUT = "View", "Lightbox", "Alt+3", "lightbox"
    SIDE_BY_SIDE_LAYOUT = "View", "Segmentations side by side", "Alt+4", "side by side"
    EXAMS_LAYOUT = "View", "Dates side by side", "Alt+5", "exams"
    NEXT_SLICE = "View", "Next slice", "PgUp Up"
    PREVIOUS_SLICE = "View", "Previous slice", "PgDown Down"
    TEN_SLICES_ON = "View", "Ten slices on", "Shift+PgUp"
    TEN_SLICES_BACK = "View", "Ten slices back", "Shift+PgDown"
    GO_TO_TUMOR = "View", "Go to the next lesion", "T"
    ZOOM_IN = "View", "Zoom in", "+ ="
    ZOOM_OUT = "View", "Zoom out", "-"
    RESET_VIEWS = "View", "Reset zoom and pan", "0 Ctrl+F"
    MAXIMIZE = "View", "Enlarge or restore the view", "M"
    SIDEBAR = "View", "Sidebar", "F9"
    SCALE = "View", "Size of text and icons…"
    HIDE_PATIENT = "View", "Hide names and dates", "F8"

    HELP = "Help", "Keys and mouse", "F1 ?"
    ABOUT = "Help", "About gliomap"

    def __init__(self, menu: str, text: str, keys: str = "", icon_name: str = "") -> None:
        self.menu, self.text, self.icon_name = menu, text, icon_name
        self.keys = keys.split()

    @property
    def key_text(self) -> str:
        """Its keys as this platform writes them."""
        native = QKeySequence.SequenceFormat.NativeText
        return " or ".join(QKeySequence(key).toString(native) for key in self.keys)


TOOLS = {tool: Command[f"{tool.name}_TOOL"] for tool in Tool}
LAYOUTS = {layout: Command[f"{layout.name}_LAYOUT"] for layout in Layout}
OVERLAYS = {overlay: Command[f"{overlay.name}_OVERLAY"] for overlay in Overlay}
TISSUES = {Tissue[c.name]: c for c in Command if c.name in Tissue.__members__}
RESHAPINGS = {
    Reshaping.GROW: Command.GROW,
    Reshaping.SHRINK: Command.SHRINK,
    Reshaping.SMOOTH: Command.SMOOTH_LABELS,
    Reshaping.REMOVE_ISLANDS: Command.REMOVE_ISLANDS,
}
CHANNELS = {
    command.text: command
    for command in (Command.T1, Command.T1C, Command.T2, Command.FLAIR, Command.SUBTRACTION_IMAGE)
}
MOUSE = {
    "Move the crosshair, or use the tool": "Click or drag",
    "Move the crosshair with any tool": "Right click",
    "Change slice": "Wheel",
    "Zoom": "Right drag, Ctrl+wheel",
    "Pan": "Middle drag, Shift+drag",
    "Window (across) and level (down)": "Ctrl+drag",
    "Enlarge or restore the view": "Double click",
    "Turn the 3-D view": "Drag",
}
STARTS_A_GROUP = {
    *(Command.ADD_SERIES, Command.MIP, Command.CIRCLE_REGION_TOOL),
    *(Command.ASSIGN_ROLES, Command.NEXT_CASE, Command.SAVE, Command.EXPORT_LABELS),
    *(Command.SCREENSHOT, Command.CLOSE_CASE, Command.FINISH, Command.LARGER_BRUSH, Command.EDEMA),
    *(Command.STROKE_TOOL, Command.BRUSH_TOOL, Command.SHOW_METHOD, Command.NEXT_SEQUENCE),
    *(Command.CONTRAST, Command.SMOOTH, Command.TISSUES_OVERLAY, Command.REFERENCE),
    *(Command.NEXT_SLICE, Command.ZOOM_IN, Command.SIDEBAR, Command.GROW),
    *(Command.NEXT_DATE, Command.SUBTRACT_DATES, Command.SET_DATE),
    Command.DECISIONS_FOLDER,
}
# A held key must not decide case after case.
_NEVER_REPEATED = (Command.ACCEPT, Command.REJECT, Command.TAKE_BACK)

_MNEMONICS = {"Series": "Se&ries"}  # its first letter is taken

Actions = dict[Command, QAction]


def build_menus(window: QMainWindow) -> Actions:
    """Fill a window's menu bar, and return each command's action."""
    titles = dict.fromkeys(command.menu for command in Command)
    menus = {
        title: window.menuBar().addMenu(_MNEMONICS.get(title, f"&{title}")) for title in titles
    }
    actions = {}
    for command in Command:
        if command in STARTS_A_GROUP:
            menus[command.menu].addSeparator()
        actions[command] = action = QAction(command.text, window)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        action.setAutoRepeat(command not in _NEVER_REPEATED)
        action.setToolTip(command.text.rstrip("…") + f" ({command.key_text})" * bool(command.keys))
        if command.icon_name:
            action.setIcon(icon(command.icon_name))
            action.setIconVisibleInMenu(False)
        menus[command.menu].addAction(action)
    return actions
