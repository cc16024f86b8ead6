"""What an armature is: its bones, their hierarchy, and what their names say."""
