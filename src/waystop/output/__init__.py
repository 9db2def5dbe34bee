"""Tables as files for spreadsheets, GIS and data frames."""
