-- For wrk: sends the requests of a file in turn. Each line is a method, a path and a body, parted by tabs.
-- Any further arguments are credentials, and each request is sent with each of them.
local requests, sent = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    local method, path, body = line:match("^(.-)\t(.-)\t(.*)$")
    for n = 2, math.max(2, #args) do
      local headers = { ["Content-Type"] = "application/json", ["X-Api-Key"] = args[n] }
      requests[#requests + 1] = wrk.format(method, path, headers, body)
    end
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, failed)
end
