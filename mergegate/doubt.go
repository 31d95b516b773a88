package mergegate

// doubt is a set of reasons why a command may have failed on a tree that is sound.
// Such a failure doesn't count until the command has run again without them.
type doubt uint8
