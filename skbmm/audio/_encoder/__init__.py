"""The pretrained network behind `EncoderFeatures`."""
