# Takes the names of logs, whose lines are compact JSON. Quotes in a text are escaped there, so none passes for a key.

function after(text, key,    at) { return (at = index(text, key)) ? substr(text, at + length(key)) : "" }

# A tool's arguments may have the same key, and come before the log's own.
function after_last(text, key,    rest) {
  for (text = after(text, key); (rest = after(text, key)) != ""; text = rest);
  return text
}

function up_to(text, end) { return substr(text, 1, index(text, end) - 1) }
function count(usage, kind) { return substr(after(usage, "\"" kind "\":"), 1, 12) + 0 }
function most(a, b) { return a > b ? a : b }

# A call is logged again as its answer streams in, and in each session that is resumed or forked from its own.
function note(id, input, output, read, written,    time) {
  time = after_last($0, "\"timestamp\":\"")
  time = substr(time, 1, 14) sprintf("%02d", int(substr(time, 15, 2) / 15) * 15)
  if (time !~ /^[0-9-]+T[0-9:]+$/) return
  if (!(id in when) || time < when[id]) { when[id] = time; where[id] = folder }
  used[id, 1] = most(used[id, 1], input)
  used[id, 2] = most(used[id, 2], output)
  used[id, 3] = most(used[id, 3], read)
  used[id, 4] = most(used[id, 4], written)
}

function read_line() {
  if (folder == "") folder = substr(up_to(after($0, "\"cwd\":\""), "\""), 1, 1000)

  if (index($0, "\"role\":\"assistant\"") && (usage = after_last($0, "\"usage\":{")) != "") {
    note(up_to(after($0, "\"id\":\""), "\""), count(usage, "input_tokens"), count(usage, "output_tokens"),
      count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens"))
  }

  # Codex has no id for a call, but a running total. Its input includes what was read from the cache.
  if (index($0, "\"type\":\"token_count\"") && (usage = after($0, "\"last_token_usage\":{")) != "") {
    cached = count(usage, "cached_input_tokens")
    note(folder up_to(after($0, "\"total_token_usage\":{"), "}"), count(usage, "input_tokens") - cached, count(usage, "output_tokens"), cached, 0)
  }
}

# A log that cannot be opened fails the count, and still leaves the others in it.
{
  path = $0
  folder = ""
  while ((status = (getline <path)) > 0) read_line()
  close(path)
  if (status < 0) unread = 1
}

END {
  for (id in when) {
    group = when[id] " " where[id]
    groups[group]
    for (i = 1; i <= 4; i++) sum[group, i] += most(used[id, i], 0)
  }
  for (group in groups) printf "used\t%.0f %.0f %.0f %.0f %s\n", sum[group, 1], sum[group, 2], sum[group, 3], sum[group, 4], group
  exit unread
}
