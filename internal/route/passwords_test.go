package route

import (
	"fmt"
	"strings"
	"testing"
)

func TestPasswordHashesThatWouldHoldAWorkerAreRejected(t *testing.T) {
	for hash, allowed := range map[string]bool{
		"$apr1$salt$hash": true, "{SHA}hash": true, "$2y$14$hash": true, "$6$salt$hash": true, "$6$rounds=656000$salt$hash": true,
		"$y$j9T$salt$hash": true, "$2y$15$hash": false, "$2b$31$hash": false, "$5$rounds=999999999$salt$hash": false,
		"$y$jFT$salt$hash": false, "$7$params$hash": false, "$sha1$4000000000$salt$hash": false, "$md5,rounds=99999999$salt$hash": false,
		"_zzzzsalthash": false,
	} {
		err := CheckPasswords(Secret("# old:$2y$31$hash\r\nfirst:{PLAIN}a\r\nsecond:" + hash + "\r\n"))
		if (err == nil) != allowed || strings.Contains(fmt.Sprint(err), hash) {
			t.Errorf("%s: allowed should be %v; got %v", hash, allowed, err)
		}
	}
}
