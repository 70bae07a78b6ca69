"""The LSTM-VAE behind G1 to G5."""
