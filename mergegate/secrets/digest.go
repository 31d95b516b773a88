package secrets

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
)

// Digest recognises a credential in a text without holding it, so it may be stored.
type Digest struct {
	Name   string `json:"name"`
	Length int    `json:"length"`
	Hint   uint16 `json:"hint"` // of a rolling hash; too little to give the value away
	Salt   string `json:"salt"`
	Sum    string `json:"sum"`
}

// Digests are the credentials whose values may have been forgotten.
type Digests []Digest

// multiplier is that of the rolling hash. Stored hints depend on it.
const multiplier = 16777619

func rollingHash(text string) (hash uint32) {
	for i := range len(text) {
		hash = hash*multiplier + uint32(text[i])
	}
	return hash
}

func hint(hash uint32) uint16 { return uint16(hash * multiplier >> 16) }

func saltedSum(salt, value string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(salt+value)))
}

func (d Digest) matches(value string) bool {
	return len(value) == d.Length && saltedSum(d.Salt, value) == d.Sum
}

// With returns the digests, and one more for each known value that has none.
func (all Digests) With(known Known) Digests {
	all = slices.Clip(all)
	for value, name := range known {
		if !slices.ContainsFunc(all, func(d Digest) bool { return d.matches(value) }) {
			salt := rand.Text()
			all = append(all, Digest{name, len(value), hint(rollingHash(value)), salt, saltedSum(salt, value)})
		}
	}
	return all
}

// Without returns the digests of the values that are not known.
func (all Digests) Without(known Known) Digests {
	all = slices.Clone(all)
	for value := range known {
		all = slices.DeleteFunc(all, func(d Digest) bool { return d.matches(value) })
	}
	return all
}

// Find returns the credentials that a text holds.
func (all Digests) Find(text string) Known {
	found := Known{}
	for _, d := range all {
		if value, ok := d.find(text); ok {
			found[value] = d.Name
		}
	}
	return found
}

func (d Digest) find(text string) (value string, ok bool) {
	if d.Length <= 0 || d.Length > len(text) {
		return "", false
	}
	hash, leaving := rollingHash(text[:d.Length]), uint32(1)
	for range d.Length {
		leaving *= multiplier
	}
	for end := d.Length; ; end++ {
		if value = text[end-d.Length : end]; hint(hash) == d.Hint && d.matches(value) {
			return value, true
		}
		if end == len(text) {
			return "", false
		}
		hash = hash*multiplier + uint32(text[end]) - leaving*uint32(value[0])
	}
}

// Mask hides the credentials in a text.
func (all Digests) Mask(text string) string { return all.Find(text).Mask(text) }
