"""How labels come in: on the annotation pages, in a sheet, or from Label Studio."""
