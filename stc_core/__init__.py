"""What every other package stands on: protocols, errors, ragged arrays, saved parts, devices and the trainer."""
