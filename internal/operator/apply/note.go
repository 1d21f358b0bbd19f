package apply

import "strings"

// longestNote is the API server's limit on an event's note, in bytes. It rejects an event with a longer one.
const longestNote = 1024

// Note fits a message into an event. It cuts from the middle, since a message begins with its subject and ends with its fix.
func Note(message string) string {
	if len(message) <= longestNote {
		return message
	}
	const half = longestNote/2 - len(" … ")
	return strings.ToValidUTF8(message[:half]+" … "+message[len(message)-half:], "")
}
