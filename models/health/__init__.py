"""How bad a bearing is: indicators, baseline, alarms and history."""
