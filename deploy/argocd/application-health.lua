-- Argo CD's health check for an Application. Without one, a sync wave of Applications does not wait for them.
-- Argo CD sets `obj`, and offers neither `string` nor `math`.

local status = obj.status or {}
local health = status.health or {}
local operation = status.operationState
local sync = (status.sync or {}).status
local is_behind = sync ~= nil and sync ~= "Synced"

-- An app's own health covers only its objects, so it can be Healthy before its first sync, and after a hook has failed.
if operation == nil then
  if is_behind then
    return { status = "Progressing", message = "Waiting for the first sync" }
  end
elseif operation.phase == "Running" or operation.phase == "Terminating" then
  return { status = "Progressing", message = operation.message or "Syncing" }
elseif is_behind and (operation.phase == "Failed" or operation.phase == "Error") then
  return { status = "Degraded", message = operation.message or "The sync failed" }
end
if health.status == nil then
  return { status = "Progressing", message = "Waiting for Argo CD to assess the app" }
end
return { status = health.status, message = health.message or "" }
