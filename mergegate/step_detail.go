package mergegate

import "strings"

// DetailWithout returns the step's detail less one finding, for a reader who is shown that apart.
func (s Step) DetailWithout(f Finding) string {
	const separator = "; "
	rest := strings.Replace(separator+s.Detail+separator, separator+strings.TrimSuffix(f.String(), ".")+separator, separator, 1)
	return strings.TrimSuffix(strings.TrimPrefix(rest, separator), separator)
}
