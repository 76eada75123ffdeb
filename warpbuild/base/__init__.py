"""What every layer uses: errors, text, paths, and running a tool."""
