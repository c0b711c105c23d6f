-- Compiled loops, with sorting and formatting that keep leaving them for the interpreter and for C.
local PLAYERS, SEASONS, GAMES = 20000, 8, 150

local seed = 1
local scores = {}
for player = 1, PLAYERS do scores[player] = 0 end

local letters = 0
for _ = 1, SEASONS do
  for _ = 1, GAMES do
    for player = 1, PLAYERS do
      scores[player] = scores[player] * 0.75 + (player * seed) % 1009
    end
    seed = seed * 75 % 65537
  end
  local order = {}
  for player = 1, PLAYERS do order[player] = player end
  table.sort(order, function(a, b) return scores[a] > scores[b] end)
  local lines = {}
  for rank, player in ipairs(order) do
    lines[rank] = string.format("%d: player %d", rank, player)
  end
  letters = letters + #table.concat(lines, "\n")
end
print(letters, string.format("%.3f", scores[PLAYERS]))
