#!/bin/sh
# Close the task $SANDCASTLE_TASK_ID in your tracker. Its work is in the commit
# $SANDCASTLE_TASK_COMMIT. Sandcastle remembers what is done even if this does nothing.
set -eu
