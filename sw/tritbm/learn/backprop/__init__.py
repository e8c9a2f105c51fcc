"""The one back-propagation trainer, with the layers and losses that its users share."""
