-- Uses each feature through Neovim's own client, on the files of project/.

local function eventually(what, holds)
  assert(vim.wait(120000, holds, 10), "it never happens that " .. what)
end

local function go(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern) > 0, pattern)
end

local function keys(typed)
  vim.api.nvim_feedkeys(vim.api.nvim_replace_termcodes(typed, true, false, true), "xt", false)
end

local function has(text)
  return table.concat(vim.fn.getline(1, "$"), "\n"):find(text, 1, true) ~= nil
end

local function ask(method, params)
  params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), params or {})
  local _, response = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000)))
  return assert(response.result, method .. vim.inspect(response))
end

local function is_clean()
  return #vim.diagnostic.get(0) == 0
end

local function drive()
  vim.cmd("edit main.rex")
  eventually("the server starts", function() return next(vim.lsp.buf_get_clients(0)) ~= nil end)

  -- A slip after text that is not ASCII, inside a string: its place, and its fix.
  go([[row\.\zssample} is]])
  keys("xp")
  eventually("the slip is shown", function() return not is_clean() end)
  local slip = vim.diagnostic.get(0)[1]
  assert(vim.fn.getline(slip.lnum + 1):sub(slip.col + 1, slip.end_col) == "asmple", vim.inspect(slip))
  vim.ui.select = function(items, _, choose) choose(items[1]) end
  vim.lsp.buf.code_action()
  eventually("the slip is mended", function() return has("{row.sample} is") and is_clean() end)

  assert(ask("hover").contents.value:find("As the lab wrote it.", 1, true))
  assert(#ask("references", { context = { includeDeclaration = true } }) == 3)
  assert(ask("documentSymbol")[1].name == "Row")

  -- A function, typed key by key, with a completion on the way.
  keys("Go<CR><Esc>")
  for key in ("fn genome (r: N.Reference) -> File = r.;"):gmatch(".") do
    keys("A" .. key .. "<Esc>")
    ask("documentSymbol")
  end
  local completion = ask("completion").items[1]
  vim.lsp.util.apply_text_edits({ completion.textEdit }, vim.api.nvim_get_current_buf(), "utf-16")
  eventually("the function is whole", function() return has("-> File = r.fasta;") and is_clean() end)
  assert(vim.bo.omnifunc ~= "")

  go([[judge 10 \zsrow]])
  assert(ask("signatureHelp").activeParameter == 1)

  vim.cmd([[%s/^ \+//]])
  vim.lsp.util.apply_text_edits(ask("formatting", { options = {} }), vim.api.nvim_get_current_buf(), "utf-16")
  assert(has("\n        case Keep"))

  -- Into a tool, and a rename from there that reaches the workflow.
  go([[N\.\zsalign]])
  vim.lsp.buf.definition()
  eventually("the tool opens", function() return vim.fn.expand("%:t") == "ngs.rex" and vim.fn.expand("<cword>") == "align" end)
  vim.lsp.buf.rename("map_reads")
  eventually("the step is renamed", function() return has("step map_reads") end)
  vim.cmd("wall")
end

local is_ok, fault = xpcall(drive, debug.traceback)
io.stdout:write(is_ok and "finished\n" or fault)
vim.cmd(is_ok and "qall!" or "cquit!")
