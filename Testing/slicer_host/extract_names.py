"""Rewrites names.json: what Python can reach on Slicer's and CTK's classes, in every version.

python extract_names.py SLICER_5_10,CTK_OF_5_10 SLICER_5_12,CTK_OF_5_12
"""

import json
import re
import sys
from pathlib import Path

CLASSES = """ctkCollapsibleButton ctkPathLineEdit qMRMLNodeComboBox qMRMLSegmentEditorWidget
qMRMLSliceView qMRMLSliceWidget qMRMLThreeDView qMRMLThreeDWidget qSlicerApplication
qSlicerLayoutManager qSlicerScriptedLoadableModule qSlicerSequencesModule""".split()  # noqa: SIM905
SECTION = r"^((?:public|protected|private)(?: slots| Q_SLOTS)?|signals|Q_SIGNALS):"


def reachable(name, headers):
    if name not in headers:
        return set()
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", headers[name].read_text(errors="replace"))
    head = re.search(rf"class\s+\w+_EXPORT\s+{name}\s*:([^{{]*){{", text)
    body = text[head.end() :].split("\n};")[0]
    found = {("properties", n) for n in re.findall(r"Q_PROPERTY\s*\(.*?(\w+)\s+READ", body)}
    found |= {("methods", n) for n in re.findall(r"Q_INVOKABLE[^(]*?(\w+)\s*\(", body)}
    for values in re.findall(r"enum \w+\s*{([^}]*)}", body):
        found |= {("constants", n) for n in re.findall(r"(?:^|,)\s*(\w+)", values)}
    parts = re.split(SECTION, body, flags=re.MULTILINE)
    for section, members in zip(parts[1::2], parts[2::2], strict=True):
        calls = re.findall(r"^  (?! )[\w:<>*& ]+?(\w+)\s*\(([^)]*)\)", members, re.MULTILINE)
        if section.lower() in ("public slots", "public q_slots"):
            found |= {("methods", call) for call, _ in calls}
        elif "signals" in section.lower():
            for call, arguments in calls:
                types = re.findall(r"(?:^|,)\s*(?:const )?([\w:]+\*?)", arguments)
                found.add(("signals", f"{call}({','.join(types)})"))
    return found.union(*(reachable(base, headers) for base in re.findall(r"public (\w+)", head[1])))


if __name__ == "__main__":
    versions = [
        {file.stem: file for root in roots.split(",") for file in Path(root).rglob("*.h")}
        for roots in sys.argv[1:]
    ]
    table = {}
    for name in CLASSES:
        names = sorted(set.intersection(*(reachable(name, headers) for headers in versions)))
        kinds = ("properties", "methods", "signals", "constants")
        table[name] = {kind: " ".join(n for k, n in names if k == kind) for kind in kinds}
    Path(__file__).with_name("names.json").write_text(json.dumps(table, indent=1) + "\n")
