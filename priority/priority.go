// Package priority makes work that nobody waits for give way to the rest. All of it is best effort.
package priority

const lowest = 19 // as a nice value
