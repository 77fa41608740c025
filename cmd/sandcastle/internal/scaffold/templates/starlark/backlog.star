<%if .Plans -%>
# A planner picks the tasks that can be done side by side, and an agent does each on a
# branch of its own. Then the planner is asked again, until no task is left.
<%- else -%>
# An agent does the tasks one after another, each on a branch of its own.
<%- end%>
<%- if .Reviews%>
# A reviewer reads the work in the same sandbox, and can send it back.
<%- end%>
# A task is closed once its branch has passed the check and is merged.
#
# Run it with `sandcastle pipeline`, and again to go on with whatever is left.
# What a call leaves out comes from config.toml.
<%if .Plans%>
AGENTS = 3  # how many work at once
<%- end%>
ITERATIONS = 5  # how often an agent is started on a task before that is given up
<%- if .Reviews%>
REVIEWS = 2  # how often a task may be rejected before that
<%- end%>

COMPLETE = "<promise>COMPLETE</promise>"
BLOCKED = "<promise>BLOCKED</promise>"
<%- if .Plans%>

PLAN = {
    "type": "object",
    "properties": {"ids": {"type": "array", "items": {"type": "string"}}},
    "required": ["ids"],
}
<%- end%>
<%- if .Reviews%>

REVIEW = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "feedback": {"type": "string"}},
    "required": ["approved", "feedback"],
}
<%- end%>

def main():
    if not target_branch:
        fail("no branch is checked out, so there is none to merge into: switch to one")
    failed = {}  # the reasons, by id; no task is tried twice
    while True:
        ready = [task for task in tasks() if task.id not in failed]
        if not ready:
            break
<%- if .Plans%>
        planned = attempt(lambda: plan(ready, failed))
        if not planned.ok:
            failed.update({task.id: planned.error for task in ready})
            break
        outcomes = parallel([lambda task = task: do(task) for task in planned.value], limit = AGENTS)
        for task, outcome in zip(planned.value, outcomes):
            if not outcome.ok:
                failed[task.id] = outcome.error
<%- else%>
        outcome = attempt(lambda: do(ready[0]))
        if not outcome.ok:
            failed[ready[0].id] = outcome.error
        if outcome.login_failed:  # so would the rest
            break
<%- end%>
    report(failed)
<%- if .Plans%>

def plan(ready, failed):
    ids = run(
        name = "plan",
        prompt_file = ".sandcastle/plan.md",
        args = {
            "TASKS": "\n".join([json.encode({"id": t.id, "title": t.title, "body": t.body}) for t in ready]),
            "FAILED": "\n".join(failed.keys()),
        },
        strategy = "merge-to-head",
        protected = ["*"],  # so that nothing a planner commits is merged
        max_iterations = 1,
        output_tag = "plan",
        output_schema = PLAN,
        output_retries = 2,
    ).output["ids"]
    chosen = [task for task in ready if task.id in ids]
    if not chosen:
        fail("the planner chose none of the tasks that are ready")
    return chosen
<%- end%>

def do(task):
    sandbox = create_sandbox(name = task.id, branch = task.branch)
    <%if .Reviews%>implement_and_review<%else%>implement<%end%>(sandbox, task)
    uncommitted = sandbox.close().preserved_worktree_path

    result = merge(task.branch, name = task.id)
    if result.merge == "nothing" and uncommitted:
        fail("the agent did not commit its work, which is in " + uncommitted)
    if result.merge not in ["merged", "nothing"]:
        fail("%s is not merged (%s): %s" % (result.branch, result.merge, result.merge_reason))

    # An agent that mends a failed check may rewrite the commits, and does so on a copy of the branch.
    close_task(task, branch = result.commits[-1].sha if result.commits else task.branch)
    print("Done:", task.id)

def implement(sandbox, task<%if .Reviews%>, feedback<%end%>):
    result = sandbox.run(
        prompt_file = ".sandcastle/implement.md",
        args = {"INTO": target_branch, "TASK": describe(task)<%if .Reviews%> + feedback<%end%>},
        max_iterations = ITERATIONS,
        completion_signal = [COMPLETE, BLOCKED],
        check = None,  # the merge checks it
    )
    if result.completion_signal != COMPLETE:
        fail("the agent did not finish; see " + result.log_file_path)
    if result.saved_refs and not result.commits:
        fail("the agent's work is not on its branch, but in " + ", ".join(result.saved_refs))
<%- if .Reviews%>

def implement_and_review(sandbox, task):
    feedback = ""
    for _ in range(REVIEWS):
        implement(sandbox, task, feedback)
        review = sandbox.run(
            prompt_file = ".sandcastle/review.md",
            args = {"INTO": target_branch, "TASK": describe(task)},
            max_iterations = 1,
            output_tag = "review",
            output_schema = REVIEW,
            output_retries = 2,
            check = None,
        ).output
        if review["approved"]:
            return
        feedback = "\n\nA reviewer has rejected the work so far:\n" + review["feedback"]
    fail("the reviewer rejected %s: %s" % (task.branch, review["feedback"]))
<%- end%>

def describe(task):
    return "%s: %s\n\n%s" % (task.id, task.title, task.body)

def attempt(function):
    """Calls a function, whose failure is then an outcome and not the end."""
    return parallel([function])[0]

def report(failed):
    left = [task for task in tasks(all = True) if task.state != "done"]
    for task in left:
        reason = failed.get(task.id, task.reason or "it was not tried").split("\n  called from")[0]
        print("Not done: %s: %s" % (task.id, reason))
    if left:
        fail("tasks that are not done: %d" % len(left))
    print("No task is left.")

main()
