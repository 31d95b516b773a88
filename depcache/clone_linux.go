package depcache

import "io/fs"

// cloneFile makes a reflink on btrfs and XFS, where that is what copy_file_range does.
func cloneFile(from, to string, mode fs.FileMode) error { return copyFile(from, to, mode) }
