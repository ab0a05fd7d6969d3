"""Print how many comparisons it takes to look for duplicates among 200 product codes."""

from stock import has_duplicates


class Code(str):
    comparisons = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        Code.comparisons += 1
        return super().__eq__(other)


has_duplicates([Code(number) for number in range(200)])
print(Code.comparisons)
