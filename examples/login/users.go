package main

import (
	"crypto/rand"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// users stands in for a user database.
type users struct {
	hashes map[string][]byte
	// decoy makes an unknown account take as long as a wrong password.
	decoy []byte
}

// accountOf spells a name one way for logins and for mail. Phones capitalise the first letter.
func accountOf(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func newUsers(passwords map[string]string) (u users, err error) {
	u.hashes = map[string][]byte{}
	for name, password := range passwords {
		if u.hashes[name], err = bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost); err != nil {
			return u, err
		}
	}
	u.decoy, err = bcrypt.GenerateFromPassword([]byte(rand.Text()), bcrypt.DefaultCost)
	return u, err
}

func (u users) verify(name, password string) bool {
	hash, known := u.hashes[name]
	if !known {
		hash = u.decoy
	}
	return bcrypt.CompareHashAndPassword(hash, []byte(password)) == nil && known
}
