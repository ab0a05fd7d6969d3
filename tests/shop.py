"""A small green project whose tests a task may have to change, and a scripted worker for it."""

from scripted import task, verdict, work

CHECK = "python -m unittest"
CODE = "def price(n):\n    return 3 * n\n\n\ndef fax(text):\n    return 'FAX ' + text\n"
HEAD = "import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n"
PRICE = "    def test_price(self):\n        self.assertEqual(shop.price(2), 6)\n"
FAX = "\n    def test_fax(self):\n        self.assertEqual(shop.fax('a'), 'FAX a')\n"
FILES = {"shop.py": CODE, "test_shop.py": HEAD + PRICE + FAX}

NO_FAX = {"shop.py": CODE.split("\n\n\n")[0] + "\n", "test_shop.py": HEAD + PRICE}
DEARER = {"shop.py": CODE.replace("3 *", "4 *"), "test_shop.py": FILES["test_shop.py"].replace("6", "8")}
BUGGY = {"shop.py": CODE.replace("3 *", "0 *")}  # test_price fails
JUSTIFIED = {**verdict("pass"), "tests_verdict": "justified"}


def worker(project, files, *declared):
    """An executor's script, which writes the files and declares these tests."""

    def script(step):
        project.write(
            {name: text for name, text in files.items() if text is not None or (project.root / name).exists()}
        )
        return work(*files, test_changes=[{"test": test, "why": "The goal says so."} for test in declared])

    return script


def in_turn(*scripts):
    left = list(scripts)
    return lambda step: (left.pop(0) if len(left) > 1 else left[0])(step)


def run(project, files, *declared, flags=(), check=CHECK, verifier=JUSTIFIED, **plan):
    project.init("--check", check, *flags)
    return project.drive([task(**plan)], executor=worker(project, files, *declared), verifier=verifier)
