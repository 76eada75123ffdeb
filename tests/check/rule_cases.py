"""Each file of cases/ is a series of separate sources, each under a line `// == title`."""

import re
from pathlib import Path

FILES = sorted((Path(__file__).parent / "cases").iterdir())
CASES = {
    f"{path.stem}: {title}": text
    for path in FILES
    for title, text in re.findall(r"(?ms)^// == (.*?)\n(.*?)(?=^// == |\Z)", path.read_text())
}
