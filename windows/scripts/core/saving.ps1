# Writing files so that they outlast a power cut, and the state, which a run has only while it holds the lock.

# A run that is cut off leaves the old file or the new one. Without the BOM, 5.1 would read a script as ANSI.
function Write-File($name, $text) {
    if ($text.Equals((Read-File $name))) { return }
    Invoke-Retry {
        [IO.File]::WriteAllText("$root/new", $text, [Text.Encoding]::UTF8)
        # NTFS journals the rename but not the text, so without this a power cut can leave the file empty.
        $file = [IO.File]::Open("$root/new", 'Open', 'Write', 'None')
        try { $file.Flush($true) } finally { $file.Dispose() }
        if (Test-Path "$root/$name") { [IO.File]::Replace("$root/new", "$root/$name", [NullString]::Value) }
        else { [IO.File]::Move("$root/new", "$root/$name") }
    }
}

# Without its state, the host would take itself for a new one: it would run the user's script again, and might restart.
function Save-State {
    Write-File state-copy.json "$(ConvertTo-Json $state)"
    Write-File state.json "$(ConvertTo-Json $state)"
}

# Returns nothing for a file that is missing or damaged. One that stays held by another program ends this run.
function Read-State($name) {
    $text = Read-File $name
    try { ConvertFrom-Json $text } catch {}
}

# First boot, the task and an update can overlap. The wait outlasts the limit on the user's script.
function Enter-Lock {
    $run.lock = Invoke-Retry { [IO.File]::Open("$root/lock", 'OpenOrCreate', 'Write', 'None') } 540
    $stored = Read-State state.json
    if (-not $stored) { $stored = Read-State state-copy.json }
    if ($stored) { $stored.PSObject.Properties | ForEach-Object { $state[$_.Name] = $_.Value } }
}
