# shellcheck shell=bash
# Notes that the gateway's schedules are those of the record.

rm -f "$RECORD/schedules-due"
