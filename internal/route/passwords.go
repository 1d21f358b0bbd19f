package route

import (
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// A worker checks one password at a time, and the hash says how long the others then wait. Each of these limits
// is about a second, and above what htpasswd, mkpasswd and passlib choose by themselves.
const (
	maxBcryptCost = 14
	maxSHARounds  = 1_000_000
)

var (
	bcryptCost = regexp.MustCompile(`^\$2[a-z]?\$(\d+)`)
	shaRounds  = regexp.MustCompile(`^\$[56]\$rounds=(\d+)`)
	// otherCosts are the rest of libxcrypt's methods that take a cost, and usualYescrypt those up to 64 MiB.
	otherCosts    = regexp.MustCompile(`^(\$(y|gy|7|sha1|md5)\b|_)`)
	usualYescrypt = regexp.MustCompile(`^\$g?y\$j[789AB][5T]\$`)
)

// Passwords gives each user and hash of an htpasswd file, as NGINX reads it.
func Passwords(users Secret) iter.Seq2[string, string] {
	return func(yield func(user, hash string) bool) {
		for line := range strings.Lines(string(users)) {
			user, hash, found := strings.Cut(line, ":")
			if !found || user == "" || user[0] == '#' || strings.Contains(user, "\r") {
				continue
			}
			if end := strings.IndexAny(hash, ":\r\n"); end >= 0 {
				hash = hash[:end]
			}
			if !yield(user, hash) {
				return
			}
		}
	}
}

// CheckPasswords rejects an htpasswd file with a hash that would keep other logins waiting.
func CheckPasswords(users Secret) error {
	for user, hash := range Passwords(users) {
		if exceeds(bcryptCost, hash, maxBcryptCost) || exceeds(shaRounds, hash, maxSHARounds) ||
			otherCosts.MatchString(hash) && !usualYescrypt.MatchString(hash) {
			return fmt.Errorf("the password hash of user %.64q in auth-secret is too slow to check", user)
		}
	}
	return nil
}

func exceeds(cost *regexp.Regexp, hash string, limit int) bool {
	match := cost.FindStringSubmatch(hash)
	if match == nil {
		return false
	}
	number, err := strconv.Atoi(match[1])
	return err != nil || number > limit
}
