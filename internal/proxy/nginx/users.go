package nginx

import (
	"fmt"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// unmatchable is a hash of no password, since base64 has no "!".
const unmatchable = "{SHA}!"

// UsersFile writes an htpasswd file with which NGINX never computes a slow hash. Such a hash moves to the third field, which is a
// comment to NGINX, and passwords.lua checks it.
func UsersFile(users route.Secret) []byte {
	var file []byte
	seen := map[string]bool{}
	for user, hash := range route.Passwords(users) {
		switch {
		case seen[user]: // NGINX goes by a user's first line.
		case isQuick(hash):
			file = fmt.Appendf(file, "%s:%s\n", user, hash)
		default:
			file = fmt.Appendf(file, "%s:%s:%s\n", user, unmatchable, hash)
		}
		seen[user] = true
	}
	return file
}

// isQuick holds for the kinds that take one round at most. Even apr1 takes a thousand, which is 30 ms for a long password.
func isQuick(hash string) bool {
	return strings.HasPrefix(hash, "{PLAIN}") || strings.HasPrefix(hash, "{SHA}") || strings.HasPrefix(hash, "{SSHA}")
}
