"""Pictures. Importing anything here loads matplotlib."""
