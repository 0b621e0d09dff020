"""What the text formats share: sheets, fields and keywords."""
