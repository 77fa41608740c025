#!/bin/sh
# Print your tracker's open tasks as JSON, in place of the empty list below:
#
#   [{"id": "ENG-7", "title": "Add a login page", "body": "…", "depends_on": ["ENG-5"]},
#    {"id": "ENG-5", "closed": true}]
#
# This runs on the host, with your environment. `sandcastle tasks` tries it out.
set -eu

echo '[]'
