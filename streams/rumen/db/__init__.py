"""Connections, migrations, and the records that every layer keeps."""
