"""The commands of `docs/serve.md`, typed against a server. Each `# TEXT` after one is what it must print."""

import re
import subprocess
from pathlib import Path

from support import Server


def test_the_page_on_qpdf_can_be_followed():
    page = (Path(__file__).parents[2] / "docs/serve.md").read_text()
    Path("pages.rex").write_text(re.search(r"```rex pages.rex\n(.*?)```", page, re.S)[1])
    script = "".join(re.findall(r"```bash\n(.*?)```", page, re.S))
    with Server("--tool", "qpdf", "pages.rex", token=None) as server:
        typed = re.sub(r" +# .*", "; echo", script.replace("http://127.0.0.1:7390", server.url))
        printed = subprocess.check_output(["bash", "-euo", "pipefail", "-c", typed], text=True)
    answers = [line for line in printed.splitlines() if line and not line.startswith(("id:", "data:"))]
    assert answers == re.findall(r" +# (.*)", script) and '"event":"ended"' in printed, printed
