package fleet

// Machine is the kind of an item about what all tasks stand on, such as the disk
// or the git config. Its subject says which.
const Machine ItemKind = "machine"
