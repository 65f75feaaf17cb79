#!lua flags=no-writes
-- Run some reads at one moment, and return all their replies.
-- ARGV: each read as length, command.
local replies, at = {}, 1
while at <= #ARGV do
  local first = at + 1
  at = first + tonumber(ARGV[at])
  replies[#replies + 1] = redis.call(unpack(ARGV, first, at - 1))
end
return replies
