"""Further cases for the repertoire's scorer: `python benchmarks/acting.py tuned|aside [the scorer's arguments]`"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SHARED = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[2] / "shared"))
RIGS = {
    "robot": {"clips": {"idle": "Robot_Idle", "walk": "Robot_Walking", "run": "Robot_Running"}},
    "person": {"clips": {"idle": "Idle_Loop", "walk": "Walk_Loop", "run": "Jog_Fwd_Loop"}},
}
# The group, the source, its action, and the targets.
SETS = {
    "tuned": [
        ("gallop", "knight", "Running_A", "fox pony"),
        ("gallop", "acrobat", "Run Anime", "horse"),
        ("made-gallop", "person", "Sprint_Loop", "rat triceratops"),
        ("made-gallop", "alien", "Alien_Run", "horse"),
        ("two-legs", "pony", "Run", "robot raptor"),
        ("two-legs", "rat", "Rat_Run", "knight"),
        ("two-legs", "khronos-fox", "Run", "trex"),
        ("strike", "person", "Punch_Jab", "rat kaiju"),
        ("strike", "knight", "Unarmed_Melee_Attack_Punch_A", "fox raptor"),
        ("strike", "knight", "1H_Melee_Attack_Stab", "triceratops"),
        ("strike", "alien", "Alien_Punch", "horse"),
        ("strike", "raptor", "Velociraptor_Attack", "fox"),
        ("strike", "horse", "Head_But", "raptor"),
        ("hit", "person", "Hit_Head", "kaiju"),
        ("hit", "knight", "Hit_A", "kaiju"),
        ("death", "knight", "Death_B", "fox trex"),
        ("death", "alien", "Alien_Death", "pony kaiju"),
        ("death", "fox", "Death", "raptor"),
        ("death", "pony", "Death", "rat"),
        ("leap", "alien", "Alien_Jump", "fox triceratops"),
        ("leap", "frog", "Frog_Jump", "raptor"),
        ("leap", "knight", "Jump_Full_Short", "pony"),
    ],
    "aside": [
        ("gallop", "mannequiny", "run_root.001", "rat triceratops"),
        ("gallop", "robot", "Robot_Running", "khronos-fox"),
        ("made-gallop", "knight", "Running_B", "fox pony"),
        ("made-gallop", "raptor", "Velociraptor_Run", "horse"),
        ("two-legs", "triceratops", "Triceratops_Run", "alien raptor"),
        ("two-legs", "fox", "Run", "person"),
        ("two-legs", "horse", "Run", "robot"),
        ("strike", "acrobat", "Fighting Right Jab", "fox trex"),
        ("strike", "robot", "Robot_Punch", "triceratops"),
        ("strike", "knight", "Throw", "horse"),
        ("strike", "mannequiny", "fight_punch_root.001", "raptor"),
        ("strike", "alien", "Alien_SwordSlash", "rat"),
        ("strike", "trex", "TRex_Attack", "horse"),
        ("hit", "knight", "Block_Hit", "kaiju"),
        ("death", "robot", "Robot_Death", "horse raptor"),
        ("death", "person", "Death01", "trex kaiju"),
        ("death", "horse", "Death", "triceratops"),
        ("death", "raptor", "Velociraptor_Death", "fox"),
        ("leap", "robot", "Robot_Jump", "rat trex"),
        ("leap", "knight", "Jump_Full_Long", "triceratops"),
        ("leap", "pony", "Jump", "fox"),
    ],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    options, others = parser.parse_known_args()
    listed = json.loads((SHARED / "repertoire" / "cases.json").read_text())
    listed["gauntlet"] = str(SHARED / "gauntlet" / "cases.json")
    listed["rigs"] |= RIGS
    listed["cases"] = [
        {"name": f"{source}-{action}-to-{target}", "group": group, "source": source, "action": action, "target": target}
        for group, source, action, targets in SETS[options.set]
        for target in targets.split()
    ]
    with tempfile.TemporaryDirectory() as folder:
        (cases := Path(folder, "cases.json")).write_text(json.dumps(listed))
        return subprocess.call([sys.executable, SHARED / "repertoire" / "score.py", "--cases", cases, *others])


if __name__ == "__main__":
    sys.exit(main())
