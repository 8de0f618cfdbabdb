# For user data that has no room for saving.ps1: the same, without the flush and without the copy of the state.

function Write-File($name, $text) {
    if ($text.Equals((Read-File $name))) { return }
    Invoke-Retry {
        [IO.File]::WriteAllText("$root/new", $text, [Text.Encoding]::UTF8)
        if (Test-Path "$root/$name") { [IO.File]::Replace("$root/new", "$root/$name", [NullString]::Value) }
        else { [IO.File]::Move("$root/new", "$root/$name") }
    }
}

function Save-State {
    Write-File state.json "$(ConvertTo-Json $state)"
}

function Enter-Lock {
    $run.lock = Invoke-Retry { [IO.File]::Open("$root/lock", 'OpenOrCreate', 'Write', 'None') } 540
    $text = Read-File state.json
    try { (ConvertFrom-Json $text).PSObject.Properties | ForEach-Object { $state[$_.Name] = $_.Value } } catch {}
}
