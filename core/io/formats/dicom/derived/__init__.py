"""What DICOM-SEG and RTSTRUCT share: their source series, its exam, and gliomap's record."""
