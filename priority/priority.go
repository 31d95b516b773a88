// Package priority makes work that nobody waits for give way to the rest. All of it is best effort.
package priority

// low is a nice value that gets a tenth of the usual share. At the lowest, nothing would get done while
// agents keep every core busy, and the garbage collector, which waits for each thread, could stall.
const low = 10
