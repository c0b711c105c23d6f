-- Shortest routes across grids: tables, methods, closures, sorting and strings.
local SIDE, GRIDS = 60, 32
local STEPS = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -1 } }

local Heap = {}
Heap.__index = Heap

function Heap:push(item)
  local at = #self + 1
  while at > 1 and self[at // 2].cost > item.cost do
    self[at], at = self[at // 2], at // 2
  end
  self[at] = item
end

function Heap:pop()
  local top, last, at = self[1], table.remove(self), 1
  local size = #self
  while at * 2 <= size do
    local child = at * 2
    if child < size and self[child + 1].cost < self[child].cost then child = child + 1 end
    if last.cost <= self[child].cost then break end
    self[at], at = self[child], child
  end
  if size > 0 then self[at] = last end
  return top
end

local function costs_from_corner(toll)
  local heap, costs = setmetatable({}, Heap), { [0] = 0 }
  heap:push({ x = 0, y = 0, cost = 0 })
  while #heap > 0 do
    local here = heap:pop()
    for _, step in ipairs(STEPS) do
      local x, y = here.x + step[1], here.y + step[2]
      if x >= 0 and x < SIDE and y >= 0 and y < SIDE and not costs[y * SIDE + x] then
        local cost = here.cost + toll(x, y)
        costs[y * SIDE + x] = cost
        heap:push({ x = x, y = y, cost = cost })
      end
    end
  end
  return costs
end

for grid = 1, GRIDS do
  local costs = costs_from_corner(function(x, y) return 1 + (x * x + y * grid) % 13 end)
  table.sort(costs)
  local text, sevens = table.concat(costs, " "):gsub("%d*7 ", "")
  print(("%d: farthest %d, %d sevens, %d bytes"):format(grid, costs[#costs], sevens, #text))
end
