package state

func watch(_ string, changed func()) { poll(changed) }
