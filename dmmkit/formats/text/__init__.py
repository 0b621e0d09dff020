"""What the text formats share: grids of cells, fields and keywords."""
