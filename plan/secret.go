package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Secret is a value under env, which may be a credential. Only its digest is
// ever encoded or printed; Plan.Environment reveals it.
type Secret struct {
	digest string
	value  *string // nil once it has been through JSON
}

// UnmarshalText takes the value from the plan file.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = Secret{digest: digest(text), value: new(string(text))}
	return nil
}

// MarshalJSON writes the digest.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.digest) }

// UnmarshalJSON reads the digest.
func (s *Secret) UnmarshalJSON(data []byte) error {
	*s = Secret{}
	return json.Unmarshal(data, &s.digest)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
