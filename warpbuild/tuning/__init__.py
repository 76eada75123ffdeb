"""warpbuild tune: builds candidates, checks and times them, and writes rules for the winners."""
