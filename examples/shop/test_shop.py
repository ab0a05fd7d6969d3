import unittest

from prices import total
from stock import has_duplicates


class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([30, 20]), 50)

    def test_duplicates(self):
        self.assertTrue(has_duplicates(["a", "b", "a"]))
        self.assertFalse(has_duplicates(["a", "b"]))
