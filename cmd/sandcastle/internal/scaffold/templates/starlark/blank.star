# Gives prompt.md to an agent, and merges its commits if they pass the check.
# Run it with `sandcastle pipeline`. What a call leaves out comes from config.toml.

result = run(prompt_file = ".sandcastle/prompt.md", strategy = "merge-to-head")

if result.merge not in ["merged", "nothing"]:
    fail("the commits stay on %s: %s" % (result.branch, result.merge_reason))
print("Commits merged:", len(result.commits))
