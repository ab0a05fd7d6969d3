"""What a task's gate means for it when no check broke: a reminder, a failure, a question, or nothing."""

from loop_engineer.engine import changed_tests, outcome
from loop_engineer.engine.state import State, Task
from loop_engineer.engine.types import ChangedTest, Failure, Problem, Question, Reminder

SHOWN = 12


def failure(state: State, task: Task) -> Failure | None:
    """One with `reminders` uses no attempt."""
    given = {reminder for earlier in task.failures[task.fresh_from :] for reminder in earlier.reminders}
    due: list[Reminder] = []
    problems = [Problem(f"Not declared: {text}", task.id) for text in listed(changed_tests.undeclared(state, task))]
    if problems:
        wrong = misspelt(state, task)
        problems += (Problem(text, task.id) for text in wrong)
        due += ["declare"] if "declare" not in given else ["misspelt"] if wrong and "misspelt" not in given else []
    if outcome.lacks_proof(state, task) and "prove" not in given and (due or not problems):
        problems.append(Problem("No test fails without this change and passes with it", task.id))
        due.append("prove")
    return Failure("gate", tuple(problems), state.tree, tuple(due)) if problems else None


def misspelt(state: State, task: Task) -> list[str]:
    wrong = changed_tests.unmatched(state, task)[:SHOWN]
    return [f"The declaration `{test}` matches no test that this task changed" for test in wrong]


def question(state: State, task: Task) -> Question | None:
    if not (changes := changed_tests.needing(state, task, "user")):
        return None
    reasons = changed_tests.reasons(state, task)
    why = " ".join(dict.fromkeys(reasons[change] for change in changes))
    text = f"May {task.id} change what was failing, and not make it pass? {'; '.join(listed(changes))}. It says: {why}"
    return Question(state.next_question, "tests", task.id, text, tuple(changes))


def listed(changes: list[ChangedTest]) -> list[str]:
    more = [f"{len(changes) - SHOWN} more, in {', '.join(_files(changes[SHOWN:]))}"] if len(changes) > SHOWN else []
    return [*(_said(change) for change in changes[:SHOWN]), *more]


def _said(change: ChangedTest) -> str:
    return f"{change.test} {change.what}" + (f" (changed: {', '.join(change.related[:3])})" if change.related else "")


def _files(changes: list[ChangedTest]) -> list[str]:
    return list(dict.fromkeys(change.path or change.test for change in changes))[: 3 * SHOWN]
