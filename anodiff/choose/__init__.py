"""Choose the motion. Only this part says whether tracks are anomalous."""
