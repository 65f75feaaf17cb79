#!lua flags=allow-oom
-- Run the writes only if every guard's reply is the one expected.
-- Runs with memory full too: committing is what frees memory.
-- ARGV: the number of guards; each guard as length, command, expected reply; each write as
-- length, command.
local at = 2

local function call_next()
  local first = at + 1
  at = first + tonumber(ARGV[at])
  return redis.call(unpack(ARGV, first, at - 1))
end

for _ = 1, tonumber(ARGV[1]) do
  local reply = call_next()
  if tostring(reply or '') ~= ARGV[at] then
    return false
  end
  at = at + 1
end
local last
while at <= #ARGV do
  last = call_next()
end
return last or 1
